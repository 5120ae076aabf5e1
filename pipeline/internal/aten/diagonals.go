package aten

func diagonals(r *registry) {}
