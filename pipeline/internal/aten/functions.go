package aten

func functions(r *registry) {}
