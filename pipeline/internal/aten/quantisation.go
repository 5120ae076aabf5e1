package aten

func quantisation(r *registry) {}
