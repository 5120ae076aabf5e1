package aten

func creation(r *registry) {}
