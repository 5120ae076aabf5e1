package trt

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"torchkiln/internal/datadir"
	"torchkiln/trt/internal/wheel"
)

// A component is a library that Setup installs.
type component struct {
	name, folder, version string
	library               string   // the pattern of its main library's name
	keep                  []string // the patterns of the wheel's files to install
	wheels                map[string]pin
}

// A pin is a component's wheel for one system.
type pin struct {
	pkg, platform, sha256 string
	licence               string // the pattern of its path, which differs among one component's wheels
	size                  int64  // of the wheel and its unpacked files together, roughly
}

var tensorRTRTX = component{
	name: "TensorRT-RTX", folder: "tensorrt-rtx", version: "1.6.1.120", library: "*tensorrt_rtx[._]*",
	keep: []string{"tensorrt_rtx_libs/*tensorrt*"},
	wheels: map[string]pin{
		"linux/amd64": {"tensorrt-rtx-cu12-libs", "manylinux_2_28_x86_64",
			"3373b82f1e63139f99d572d28a1761cfc79ff3cf33342a1ce0b59a53fea4f01b", "*.dist-info/licenses/LICENSE*", 304e6},
		"linux/arm64": {"tensorrt-rtx-cu13-libs", "manylinux_2_35_aarch64",
			"edc0ba4607fd478c64874167c22f9ecc0fc85aed35226e0a67bc8a2cbb7a07e8", "*.dist-info/LICENSE*", 304e6},
		"windows/amd64": {"tensorrt-rtx-cu12-libs", "win_amd64",
			"e54d35a5beb42e0e5b165cdf43278a6542b6e555e72daa1862db49fbaf678537", "*.dist-info/LICENSE*", 304e6},
	},
}

var onnxRuntime = component{
	name: "ONNX Runtime", folder: "onnxruntime", version: "1.32.0", library: "*onnxruntime.*",
	keep: []string{"onnxruntime/capi/*onnxruntime.[sd][ol]*", "onnxruntime/capi/*providers_shared*"},
	wheels: map[string]pin{
		"linux/amd64": {"onnxruntime", "manylinux_2_28_x86_64",
			"5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d", "onnxruntime/LICENSE", 63e6},
		"linux/arm64": {"onnxruntime", "manylinux_2_28_aarch64",
			"2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c", "onnxruntime/LICENSE", 51e6},
		"windows/amd64": {"onnxruntime", "win_amd64",
			"d7e0c45cc5f456ad7805e6dd256a7662736cda9c2fd17becae194eb3c2f6df72", "onnxruntime/LICENSE", 39e6},
	},
}

// wheel returns the component's wheel for this system, and about how many bytes fetching and unpacking it write.
func (c component) wheel() (wheel.Wheel, int64, error) {
	system := runtime.GOOS + "/" + runtime.GOARCH
	p, ok := c.wheels[system]
	if !ok {
		return wheel.Wheel{}, 0, fmt.Errorf("there is no %s for %s", c.name, system)
	}
	keep := append([]string{p.licence}, c.keep...)
	return wheel.Wheel{Package: p.pkg, Version: c.version, Platform: p.platform, SHA256: p.sha256, Keep: keep}, p.size, nil
}

func (c component) dir() (string, error) {
	root, err := datadir.Path()
	return filepath.Join(root, c.folder+"-"+c.version), err
}

// installed returns the path of the component's library, or nothing.
func (c component) installed() string {
	if dir, err := c.dir(); err == nil {
		for _, library := range under(dir, c.library) {
			return library
		}
	}
	return ""
}

// ONNXRuntimeLibrary returns the path of the ONNX Runtime library that [Setup] installed.
func ONNXRuntimeLibrary() (string, error) {
	if library := onnxRuntime.installed(); library != "" {
		return library, nil
	}
	return "", errors.New("ONNX Runtime is not installed; run `torchkiln setup`")
}
