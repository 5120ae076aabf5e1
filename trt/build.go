package trt

import (
	"errors"
	"os"
	"strings"

	"github.com/edsrzf/mmap-go"

	"torchkiln/trt/internal/nvinfer"
	"torchkiln/trt/internal/onnxnode"
)

// build runs in the worker, and leaves the engine in s.engine.
func (s *server) build(request Request) (result built, err error) {
	if s.engine != nil {
		return result, errors.New("a worker builds only one engine")
	}
	s.warnings = nil
	config, err := s.builder.NewConfig()
	if err != nil {
		return result, err
	}
	if result.Targets, err = s.configure(config, request.Settings); err != nil {
		return result, err
	}
	network, err := s.builder.NewNetwork(!s.installation.PrecisionByFlags(request.Settings))
	if err != nil {
		return result, err
	}
	defer network.Delete()
	if err := s.parse(network, request.ONNX); err != nil {
		return result, err
	}
	inputs, err := s.bindInputs(network, config, request)
	if err != nil {
		return result, err
	}
	if request.Settings.DLACore != NoDLA {
		if able, all := config.CountDLALayers(network); able < all && request.Settings.GPUFallback {
			s.warn("%d of TensorRT's %d layers can run on DLA; the others run on the GPU", able, all)
		}
	}

	s.takeErrors()
	if s.engine = s.builder.Build(network, config); s.engine == nil {
		return result, s.refusal(request.ONNX)
	}
	s.saveTimingCache(config, request.Settings.TimingCache)
	result.Size, result.Warnings = int64(len(s.engine)), s.warnings
	result.Bindings = append(inputs, s.bindOutputs(network, inputs, request)...)
	return result, nil
}

func (s *server) parse(network *nvinfer.Network, path string) error {
	const phase = "Parsing the graph"
	s.takeErrors()
	s.PhaseStart(phase, "", 1)
	defer s.PhaseFinish(phase)
	ok, errs := network.Parse(path)
	if ok {
		s.StepComplete(phase, 0)
		return nil
	}
	refusal := &BuildError{Stage: "parser"}
	logged := s.takeErrors()
	for _, e := range errs {
		fault := Fault{Text: strings.TrimSpace(e.Text)}
		if e.Node != "" {
			fault.Nodes = []string{e.Node}
		}
		refusal.Faults = append(refusal.Faults, fault)
	}
	// Where the parser only says that a layer is invalid, the reason is what the library logged first.
	if len(logged) > 0 && !strings.HasPrefix(logged[0], "While parsing") {
		refusal.Faults = append(refusal.Faults, Fault{Text: logged[0]})
	}
	return refusal
}

// refusal makes an error of what the builder logged. Its layers bear the names of the ONNX nodes.
func (s *server) refusal(path string) error {
	var model mmap.MMap
	if file, err := os.Open(path); err == nil {
		model, _ = mmap.Map(file, mmap.RDONLY, 0) // Without it the error only lacks the nodes.
		defer func() { _, _ = model.Unmap(), file.Close() }()
	}
	refusal := &BuildError{Stage: "builder"}
	for _, text := range s.takeErrors() {
		refusal.Faults = append(refusal.Faults, Fault{text, onnxnode.Mentioned(model, text)})
	}
	return refusal
}
