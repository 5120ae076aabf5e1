package aten

func normalisation(r *registry) {}
