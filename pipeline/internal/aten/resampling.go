package aten

func resampling(r *registry) {}
