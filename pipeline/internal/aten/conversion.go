package aten

func conversion(r *registry) {}
