package aten

func comparison(r *registry) {}
