package aten

func attention(r *registry) {}
