//go:build headless

package main

import "torchkiln/app/commands"

func window(details) commands.Window { return nil }
