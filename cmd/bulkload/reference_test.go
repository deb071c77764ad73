package main

import (
	"testing"

	"github.com/hbulk/hbulk/internal/reference"
)

func TestReference(t *testing.T) { reference.Command(t, rootCommand) }
