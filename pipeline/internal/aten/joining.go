package aten

func joining(r *registry) {}
