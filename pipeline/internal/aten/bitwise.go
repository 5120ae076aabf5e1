package aten

func bitwise(r *registry) {}
