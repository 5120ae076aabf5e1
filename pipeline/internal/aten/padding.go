package aten

func padding(r *registry) {}
