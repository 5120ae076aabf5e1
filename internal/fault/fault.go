// Package fault lets deeply nested conversion code give up without threading an error through every call.
// Whoever offers such code to others wraps it in Catch, so that no panic leaves the pipeline.
package fault

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
)

// ErrFileChanged says that a mapped file could no longer be read.
var ErrFileChanged = errors.New("a file was cut short or removed while it was being read; open it again")

type raised struct{ err error }

// Raise abandons the work under the nearest Catch, which returns the formatted error.
func Raise(format string, args ...any) {
	panic(raised{fmt.Errorf(format, args...)})
}

// Check raises err unless it is nil.
func Check(err error) {
	if err != nil {
		panic(raised{err})
	}
}

// Must returns value, or raises err.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Catch runs work and returns what it raised. A run-time error, which only malformed input or a bug can
// cause, and a failed read of mapped memory become errors too.
func Catch(work func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case raised:
			err = cause.err
		case interface{ Addr() uintptr }:
			err = ErrFileChanged
		case runtime.Error:
			err = fmt.Errorf("malformed or unexpected data (%w)", cause)
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}
