package tensor

import (
	"fmt"
	"strings"
)

// DType is the type of a tensor's elements.
type DType uint8

// The element types, in the order in which PyTorch promotes them. Unknown is any other.
const (
	Unknown DType = iota
	Bool
	Uint8
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
)

var dtypes = [...]struct {
	name string
	size int64
}{
	Unknown: {"unknown", 1}, Bool: {"bool", 1}, Uint8: {"uint8", 1}, Int8: {"int8", 1}, Int16: {"int16", 2},
	Int32: {"int32", 4}, Int64: {"int64", 8}, Float16: {"float16", 2}, BFloat16: {"bfloat16", 2},
	Float32: {"float32", 4}, Float64: {"float64", 8},
}

var aliases = map[string]DType{
	"short": Int16, "int": Int32, "long": Int64, "half": Float16, "float": Float32, "double": Float64,
	"fp16": Float16, "bf16": BFloat16, "fp32": Float32,
}

// ParseDType reads a type's name as PyTorch spells it, such as int64, long or torch.float32.
func ParseDType(text string) (DType, error) {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "torch.")
	if dtype, ok := aliases[name]; ok {
		return dtype, nil
	}
	var names []string
	for dtype := Bool; dtype <= Float64; dtype++ {
		if dtype.String() == name {
			return dtype, nil
		}
		names = append(names, dtype.String())
	}
	return Unknown, fmt.Errorf("%q is not a type; use one of %s", text, strings.Join(names, ", "))
}

func (d DType) String() string { return dtypes[d].name }

// Size is the number of bytes in one element.
func (d DType) Size() int64 { return dtypes[d].size }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return d >= Float16 }

// IsInt reports whether d is an integer type, which Bool is not.
func (d DType) IsInt() bool { return d >= Uint8 && d <= Int64 }
