// Package child runs a second process of this executable that owns a scratch folder. Whichever of the two processes
// ends first, and however it ends, the other removes the folder, and the child never lives on alone.
package child

import (
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// scratchVariable marks a process as the child, and names its folder.
const scratchVariable = "TORCHKILN_WORKER_SCRATCH"

// Process is the parent's end. It sends values of type Out and receives values of type In.
type Process[Out, In any] struct {
	// Dir is the scratch folder.
	Dir string
	// Received is closed once the child has ended and its folder is gone.
	Received <-chan In

	command *exec.Cmd
	encoder *gob.Encoder
	output  head
}

// Start starts the child with more variables in its environment.
func Start[Out, In any](env []string) (*Process[Out, In], error) {
	executable, err := executable()
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Join(os.TempDir(), "torchkiln-"+rand.Text()))
	if err != nil {
		return nil, err
	}
	received := make(chan In, 64)
	p := &Process[Out, In]{Dir: dir, Received: received, command: exec.Command(executable)}
	p.command.Args = []string{os.Args[0], "worker"}
	p.command.Env = append(append(os.Environ(), env...), scratchVariable+"="+dir)
	p.command.Stderr = &p.output
	p.command.SysProcAttr = detached
	stdin, stdinErr := p.command.StdinPipe()
	stdout, stdoutErr := p.command.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr); err != nil {
		return nil, err
	}
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	p.encoder = gob.NewEncoder(stdin)

	// The folder is made only now that there is a child to remove it.
	err = os.Mkdir(dir, 0o700)
	go p.receive(gob.NewDecoder(stdout), received)
	if err != nil {
		p.Stop()
		return nil, fmt.Errorf("no scratch folder; set TMPDIR to a folder that can be written: %w", err)
	}
	return p, nil
}

func (p *Process[Out, In]) receive(decoder *gob.Decoder, received chan<- In) {
	defer close(received)
	for {
		var message In
		if decoder.Decode(&message) != nil {
			break
		}
		received <- message
	}
	p.Kill()
	_ = p.command.Wait() // Fate reports how it ended.
	_ = os.RemoveAll(p.Dir)
}

// Pid is the child's process number.
func (p *Process[Out, In]) Pid() int { return p.command.Process.Pid }

// Send sends a message. If the child has ended, Received shows it.
func (p *Process[Out, In]) Send(message Out) { _ = p.encoder.Encode(message) }

// Kill ends the child, if it still runs, without waiting for it.
func (p *Process[Out, In]) Kill() { _ = p.command.Process.Kill() }

// Stop ends the child and waits until nothing of it is left.
func (p *Process[Out, In]) Stop() {
	p.Kill()
	for range p.Received {
	}
	_ = os.RemoveAll(p.Dir) // The parent may have written to it meanwhile.
}

// Fate tells how the child ended, and what it printed first. It may be called once Received is closed.
func (p *Process[Out, In]) Fate() (state *os.ProcessState, printed string) {
	printed, _, _ = strings.Cut(strings.TrimSpace(string(p.output)), "\nPC=") // Go's register dump follows.
	printed, _, _ = strings.Cut(printed, "\n\n")
	return p.command.ProcessState, printed
}

// head keeps the beginning of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), 2000-len(*h))]...)
	return len(p), nil
}
