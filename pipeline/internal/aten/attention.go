package aten

import (
	"math"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

func attention(r *registry) {
	const qkv = "(query, key, value, "
	r.op("scaled_dot_product_attention"+qkv+"attn_mask=None, dropout_p=0, is_causal=False, scale=None, enable_gqa=False)",
		func(b *Builder, a Args) Value { return dotProductAttention(b, a, a.Tensor("attn_mask")).output })
	r.ops("_scaled_dot_product_attention_math"+qkv+"attn_mask=None, dropout_p=0, is_causal=False, dropout_mask=None, "+
		"scale=None, enable_gqa=False)", attentionWithWeights)
	r.ops("_scaled_dot_product_flash_attention_for_cpu"+qkv+"dropout_p=0, is_causal=False, attn_mask=None, scale=None)", flashAttention)
	const projections = "qkv_weight, qkv_bias, proj_weight, proj_bias, "
	r.ops("_native_multi_head_attention"+qkv+"embed_dim, num_head, "+projections+"mask=None, need_weights=True, "+
		"average_attn_weights=True, mask_type=None)", nativeMultiHeadAttention)
	r.op("_transformer_encoder_layer_fwd(src, embed_dim, num_heads, "+projections+"use_gelu, norm_first, eps, "+
		"norm_weight_1, norm_bias_1, norm_weight_2, norm_bias_2, ffn_weight_1, ffn_bias_1, ffn_weight_2, ffn_bias_2, "+
		"mask=None, mask_type=None)", encoderLayer)
}

// attended is attention's output, and the steps on the way to it.
type attended struct {
	scores, weights, output Value
	blind                   Value // the queries that may see no key, or nil if there are none
}

// attend is softmax(query keyᵀ scale + bias) value, in the order that TensorRT fuses. The bias may be nil.
func attend(b *Builder, query, key, value, bias Value, scale any) attended {
	scores := b.MatMul(b.Mul(query, scale), transposeMatrix(b, key))
	if bias != nil {
		scores = b.Add(scores, b.Cast(bias, scores.DType))
	}
	weights := b.Emit("Softmax", scores.DType, scores.Shape, network.Attrs{"axis": int64(scores.Rank() - 1)}, scores)
	return attended{scores: scores, weights: weights, output: b.MatMul(weights, value)}
}

func dotProductAttention(b *Builder, a Args, mask Value) attended {
	if a.Float("dropout_p") != 0 || a.Has("dropout_mask") {
		fault.Raise("its dropout is random, which an engine cannot repeat; call model.eval() before saving, and pass dropout_p=0")
	}
	query := floatsOnly(a.Tensor("query"))
	key, value := shareHeads(b, a.Tensor("key"), query), shareHeads(b, a.Tensor("value"), query)
	scale := a.Tensor("scale")
	if scale == nil {
		scale = b.Div(1.0, b.Sqrt(query.Shape[query.Axis(-1)]))
	}
	var bias, blind Value
	if mask != nil {
		bias = maskAsBias(b, mask, query.DType)
	}
	if isCausal := a.Tensor("is_causal"); isCausal.Data() == nil || a.Bool("is_causal") {
		isPast := b.LessOrEqual(b.Iota(key.Shape[key.Axis(-2)]), b.Unsqueeze(b.Iota(query.Shape[query.Axis(-2)]), 1))
		isPast = b.Or(isPast, b.Not(isCausal))
		if mask == nil {
			bias = maskAsBias(b, isPast, query.DType)
		} else {
			bias = b.Where(isPast, bias, math.Inf(-1))
		}
	}
	// A query that may see no key gives zeros. Finding those in the mask leaves the fused part as it is.
	if mask != nil {
		blind = b.Equal(b.Greatest(bias, []int{bias.Axis(-1)}, true), math.Inf(-1))
		bias = b.Where(blind, 0, bias)
	}
	result := attend(b, query, key, value, bias, scale)
	if blind != nil {
		result.blind, result.weights, result.output = blind, b.Where(blind, 0, result.weights), b.Where(blind, 0, result.output)
	}
	return result
}

// maskAsBias returns what a mask adds to the scores: a bool mask is true where a query may look.
func maskAsBias(b *Builder, mask Value, dtype tensor.DType) Value {
	if mask.DType != tensor.Bool {
		return mask
	}
	return b.Where(mask, b.Cast(0, dtype), math.Inf(-1))
}

// shareHeads repeats each head of the keys or values for its group of the queries' heads.
func shareHeads(b *Builder, x, query Value) Value {
	if x.Rank() < 3 || query.Rank() < 3 {
		return x
	}
	axis, heads := x.Axis(-3), query.Shape[query.Axis(-3)]
	if x.Shape[axis].Is(1) || !x.Shape[axis].Less(heads) {
		return x
	}
	repeated := b.Expand(b.Unsqueeze(x, axis+1), x.ShapeWith(axis, x.Shape[axis], heads.FloorDiv(x.Shape[axis])))
	return b.Reshape(repeated, x.ShapeWith(axis, heads))
}

func attentionWithWeights(b *Builder, a Args) []Value {
	mask := a.Tensor("attn_mask")
	if mask != nil {
		mask = b.Cast(mask, a.Tensor("query").DType) // this form adds even a bool mask
	}
	result := dotProductAttention(b, a, mask)
	return []Value{result.output, result.weights}
}

// flashAttention also returns the logarithm of each softmax's denominator.
func flashAttention(b *Builder, a Args) []Value {
	result := dotProductAttention(b, a, a.Tensor("attn_mask"))
	scores, keys := widen(b, result.scores), []int{result.scores.Axis(-1)}
	peak := b.Greatest(scores, keys, true)
	logSum := b.Add(peak, b.Log(b.Sum(b.Exp(b.Sub(scores, peak)), keys, true)))
	if result.blind != nil {
		logSum = b.Where(result.blind, 0, logSum)
	}
	return []Value{result.output, b.Squeeze(logSum, keys[0])}
}
