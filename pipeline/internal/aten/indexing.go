package aten

func indexing(r *registry) {}
