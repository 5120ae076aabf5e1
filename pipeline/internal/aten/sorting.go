package aten

func sorting(r *registry) {}
