package aten

func pooling(r *registry) {}
