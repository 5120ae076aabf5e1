package aten

func recurrent(r *registry) {}
