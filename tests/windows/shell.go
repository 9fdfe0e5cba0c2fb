// A POSIX shell for Git's hooks and local remotes. Git for Windows' own cannot fork under Wine.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// Returns the script, and the words that follow it. The first of those is $0.
func readScript(words []string) (string, []string, error) {
	if words[0] == "-ec" {
		return readScript(append([]string{"-c", "set -e; " + words[1]}, words[2:]...))
	}
	if words[0] != "-c" {
		script, err := os.ReadFile(words[0])
		return string(script), words, err
	}
	if len(words) == 2 {
		return words[1], []string{"sh"}, nil
	}
	return words[1], words[2:], nil
}

func openFile(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	if path == "/dev/null" {
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	}
	return interp.DefaultOpenHandler()(ctx, path, flag, mode)
}

// A hook that ours has replaced may ask for /bin/sh, which Git for Windows' own shell knows.
func execute(ctx context.Context, words []string) error {
	if words[0] == "/bin/sh" {
		words[0] = "sh"
	}
	return interp.DefaultExecHandler(0)(ctx, words)
}

func run() error {
	script, words, err := readScript(os.Args[1:])
	if err != nil {
		return err
	}
	program, err := syntax.NewParser().Parse(strings.NewReader(script), words[0])
	if err != nil {
		return err
	}
	runner, err := interp.New(
		interp.StdIO(os.Stdin, os.Stdout, os.Stderr),
		interp.ExecHandler(execute),
		interp.OpenHandler(openFile),
		interp.Params(append([]string{"--"}, words[1:]...)...),
	)
	if err != nil {
		return err
	}
	return runner.Run(context.Background(), program)
}

func main() {
	err := run()
	if status, isStatus := interp.IsExitStatus(err); isStatus {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sh:", err)
		os.Exit(2)
	}
}
