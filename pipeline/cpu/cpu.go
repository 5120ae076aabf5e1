// Package cpu runs a network in ONNX Runtime, node for node as it is written. ONNX Runtime computes float16 in
// float32, and hardly knows bfloat16; package precision simulates both.
package cpu

import (
	"context"
	"os"
	"runtime"
	"sync"
	"unsafe"

	"torchkiln/internal/fault"
	"torchkiln/pipeline/internal/onnx"
	"torchkiln/pipeline/network"
	"torchkiln/pipeline/tensor"
)

// Session is a network that is ready to run.
type Session struct {
	api             *api
	handle          uintptr
	folder          string
	inputs, outputs []uintptr // their names, in the library's memory
}

// Run runs a network once. library is the path of ONNX Runtime's shared library.
func Run(ctx context.Context, library string, net *network.Network, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	session, err := Open(library, net)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	return session.Run(ctx, inputs)
}

// Open hands a network to the ONNX Runtime whose shared library is at the given path.
func Open(library string, net *network.Network) (*Session, error) {
	s := &Session{}
	if err := fault.Catch(func() { s.open(load(library), net) }); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) open(a *api, net *network.Network) {
	s.api, s.folder = a, fault.Must(os.MkdirTemp("", "torchkiln-cpu-"))
	path := fault.Must(onnx.Stage(context.Background(), s.folder, net, false)) // ONNX Runtime follows no link out of the folder
	options := a.get(createSessionOptions)
	defer a.call(releaseSessionOptions, options)
	a.do(setSessionGraphOptimizationLevel, options, 0)
	a.do(disableMemPattern, options)
	a.do(disableCPUMemArena, options)
	for _, entry := range [][2]string{{"session.disable_prepacking", "1"}, {"session.intra_op.allow_spinning", "0"}} {
		a.do(addSessionConfigEntry, options, uintptr(unsafe.Pointer(cString(entry[0]))), uintptr(unsafe.Pointer(cString(entry[1]))))
	}
	s.handle = a.get(createSession, a.env, uintptr(unsafe.Pointer(nativePath(path))), options)
	for i := range net.Inputs {
		s.inputs = append(s.inputs, a.get(sessionGetInputName, s.handle, uintptr(i), a.allocator))
	}
	for i := range net.Outputs {
		s.outputs = append(s.outputs, a.get(sessionGetOutputName, s.handle, uintptr(i), a.allocator))
	}
	_ = os.RemoveAll(s.folder) // Windows keeps mapped files until Close
}

// Close frees the session.
func (s *Session) Close() {
	if s.handle != 0 {
		for _, name := range append(s.inputs, s.outputs...) {
			s.api.call(allocatorFree, s.api.allocator, name)
		}
		s.api.call(releaseSession, s.handle)
	}
	_ = os.RemoveAll(s.folder)
	*s = Session{}
}

// Run returns the network's outputs for the given inputs, both in order.
func (s *Session) Run(ctx context.Context, inputs []*tensor.Tensor) (outputs []*tensor.Tensor, err error) {
	err = fault.Catch(func() { outputs = s.run(ctx, inputs) })
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return outputs, err
}

func (s *Session) run(ctx context.Context, inputs []*tensor.Tensor) (outputs []*tensor.Tensor) {
	if len(inputs) != len(s.inputs) {
		fault.Raise("the network takes %d inputs, and %d were given", len(s.inputs), len(inputs))
	}
	a, values := s.api, make([]uintptr, len(s.inputs)+len(s.outputs))
	defer func() {
		for _, value := range values {
			a.call(releaseValue, value)
		}
	}()
	for i, input := range inputs {
		values[i] = a.get(createTensorAsOrtValue, a.allocator, uintptr(unsafe.Pointer(unsafe.SliceData(input.Shape))),
			uintptr(len(input.Shape)), uintptr(onnx.Code(input.DType)))
		copy(a.elements(values[i], input.ByteSize()), input.Bytes())
		runtime.KeepAlive(input)
	}

	options, done := a.get(createRunOptions), make(chan struct{})
	defer a.call(releaseRunOptions, options)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer close(done)
	watcher.Go(func() {
		select {
		case <-ctx.Done():
			a.call(runOptionsSetTerminate, options)
		case <-done:
		}
	})
	results := values[len(inputs):]
	a.do(run, s.handle, options,
		uintptr(unsafe.Pointer(unsafe.SliceData(s.inputs))), uintptr(unsafe.Pointer(unsafe.SliceData(values))), uintptr(len(inputs)),
		uintptr(unsafe.Pointer(unsafe.SliceData(s.outputs))), uintptr(len(results)), uintptr(unsafe.Pointer(unsafe.SliceData(results))))
	for _, result := range results {
		outputs = append(outputs, a.tensor(result))
	}
	return outputs
}

// tensor copies a value out of the library.
func (a *api) tensor(value uintptr) *tensor.Tensor {
	info := a.get(getTensorTypeAndShape, value)
	defer a.call(releaseTensorTypeAndShapeInfo, info)
	code := int64(a.get(getTensorElementType, info))
	dtype, shape := onnx.DType(code), make([]int64, a.get(getDimensionsCount, info))
	if dtype == tensor.Unknown {
		fault.Raise("an output has ONNX's type number %d, which cannot be read", code)
	}
	a.do(getDimensions, info, uintptr(unsafe.Pointer(unsafe.SliceData(shape))), uintptr(len(shape)))
	return tensor.New(dtype, shape, append([]byte{}, a.elements(value, tensor.Count(shape)*dtype.Size())...))
}

func (a *api) elements(value uintptr, size int64) []byte {
	return unsafe.Slice(pointer[byte](a.get(getTensorMutableData, value)), size)
}
