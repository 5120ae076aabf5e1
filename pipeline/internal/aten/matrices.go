package aten

func matrices(r *registry) {}
