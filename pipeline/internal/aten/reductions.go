package aten

func reductions(r *registry) {}
