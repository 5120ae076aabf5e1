package aten

func activations(r *registry) {}
