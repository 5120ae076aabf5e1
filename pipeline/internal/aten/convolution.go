package aten

func convolutions(r *registry) {}
