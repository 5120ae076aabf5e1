package aten

import (
	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/build"
	"torchkiln/pipeline/tensor"
)

const drawsRandom = "it draws random numbers, which an engine cannot reproduce; " +
	"call model.eval() before saving, or pass the random values as an input"

func random(r *registry) {
	// Models draw with these and then use the result only in training.
	for _, signature := range []string{
		"rand|randn(size, generator=None, dtype=None)",
		"rand_like|randn_like(self, generator=None, dtype=None)",
		"uniform(self, from=0, to=1, generator=None)",
	} {
		r.add(signature, Overload{IfUsed: drawsRandom, convert: func(b *Builder, a Args) []Value {
			return []Value{build.Opaque(create(b, a, build.Operand(0), tensor.Float32).Type())}
		}})
	}
	// One signature takes the arguments of all others.
	r.op("randint|randint_like|randperm|bernoulli|binomial|multinomial|normal|normal_functional|random|poisson|exponential|"+
		"geometric|cauchy|log_normal|_standard_gamma|_sample_dirichlet"+
		"(self=None, low=None, high=None, n=None, p=None, mean=None, std=None, size=None, from=None, to=None, count=None, "+
		"prob=None, num_samples=None, replacement=None, lambd=None, median=None, sigma=None, generator=None, dtype=None)",
		func(*Builder, Args) Value { return refuseRandom() })
}

func refuseRandom() Value {
	fault.Raise(drawsRandom)
	return nil
}
