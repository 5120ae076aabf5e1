package diagram

import (
	"path"
	"strings"
	"sync"
)

// family is a kind of operator, which has its own colour.
type family uint8

const (
	arithmetic family = iota
	layer
	attention
	normalization
	activation
	reduction
	indexing
	shaping
	control
	terminal // an input or an output
	familyCount
)

var familyNames = [familyCount]string{
	"arithmetic", "convolution, matrix product", "attention, recurrence", "normalization", "activation",
	"pooling, reduction", "lookup, slicing, joining", "shape, type", "branch, loop", "input, output",
}

// familyWords has the names of ATen's and ONNX's operators in lower case and without underscores.
// A star stands for any beginning or end. The first match counts.
var familyWords = []struct {
	family family
	words  string
}{
	{control, "if loop scan cond whileloop"},
	{layer, "conv* *conv2d *conv linear bilinear matmul* gemm mm bmm addmm baddbmm addbmm mv dot einsum tensordot"},
	{attention, "*attention* *lstm* gru* rnn* transformer*"},
	{normalization, "*norm *normalization *batchnorm* lrn normalize"},
	{activation, "*relu relu6 gelu elu selu celu silu mish glu *sigmoid *tanh hardswish *softmax softplus softsign *shrink threshold"},
	{reduction, "*pool* reduce* sum mean prod amax amin argmax argmin var* std* cum* any all topk sort logsumexp upsample* resize interpolate gridsample*"},
	{indexing, "embedding* gather* scatter* index* slice* select* split* unsafesplit* chunk unbind narrow cat concat* stack *pad* roll flip take* nonzero masked* tril triu trilu"},
	{shaping, "*view* reshape* flatten unflatten *squeeze permute transpose t movedim expand* repeat* tile contiguous clone alias detach identity dropout to tocopy typeas cast* *quantize* shape size symsize* pixel* depthtospace spacetodepth unfold constantofshape arange range zeros* ones* full* new*"},
}

var knownFamilies sync.Map

func familyOf(op string) family {
	if known, ok := knownFamilies.Load(op); ok {
		return known.(family)
	}
	found := classify(strings.ToLower(strings.ReplaceAll(lastPart(op), "_", "")))
	knownFamilies.Store(op, found)
	return found
}

func classify(name string) family {
	for _, entry := range familyWords {
		for pattern := range strings.FieldsSeq(entry.words) {
			if matched, _ := path.Match(pattern, name); matched {
				return entry.family
			}
		}
	}
	return arithmetic
}
