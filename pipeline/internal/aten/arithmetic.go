package aten

func arithmetic(r *registry) {}
