package aten

func scattering(r *registry) {}
