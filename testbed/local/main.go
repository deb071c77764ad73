// Command local starts the testbed and leaves it running, for the tutorial and for trying things out.
//
//	eval "$(make -s hbase)"
//	make hbase-stop
//
// The process that owns the cluster holds a lock, and runs until its file of variables is removed. So no
// process is ever found, or ended, by an id that may have been used again.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hbulk/hbulk/internal/job/message"
	"github.com/hbulk/hbulk/testbed"
)

const pause = 100 * time.Millisecond

// state is a folder with the files lock, log and env. HBULK_LOCAL names another, for a second cluster.
type state string

func (s state) file(name string) string { return filepath.Join(string(s), name) }

func main() {
	s := state(cmp.Or(os.Getenv("HBULK_LOCAL"), ".hbase"))
	verb := map[string]func() error{"start": s.start, "serve": s.serve, "stop": s.stop}[strings.Join(os.Args[1:], " ")]
	err := errors.New("usage: local start | stop")
	if verb != nil {
		if err = os.MkdirAll(string(s), 0o777); err == nil {
			err = verb()
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// lock fails with EWOULDBLOCK while the cluster has an owner, unless it is told to wait.
func (s state) lock(how int) (*os.File, error) {
	file, err := os.OpenFile(s.file("lock"), os.O_CREATE|os.O_RDWR, 0o666)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|how); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s state) owned() bool {
	free, err := s.lock(syscall.LOCK_NB)
	return err != nil || free.Close() != nil
}

// start prints the variables of the cluster, which it starts unless it is running.
func (s state) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if lock, err := s.lock(syscall.LOCK_NB); err == nil {
		fmt.Fprintln(os.Stderr, "Starting HBase (the first start also downloads it)...")
		if err := errors.Join(s.launch(self, lock), lock.Close()); err != nil {
			return err
		}
	} else if !errors.Is(err, syscall.EWOULDBLOCK) {
		return err
	}
	for ; s.owned(); time.Sleep(pause) {
		if variables, err := os.ReadFile(s.file("env")); err == nil {
			fmt.Fprintln(os.Stderr, "HBase is running. 'make hbase-stop' stops it and deletes its tables.")
			_, err = fmt.Printf("%sexport PATH=%s:\"$PATH\"\n", variables, message.ShellWord(filepath.Dir(self)))
			return err
		}
	}
	log, _ := os.ReadFile(s.file("log"))
	return fmt.Errorf("HBase did not start: %s", log)
}

// launch hands the lock to a process that outlives this one and its terminal.
func (s state) launch(self string, lock *os.File) error {
	if err := os.RemoveAll(s.file("env")); err != nil { // of an owner that was killed
		return err
	}
	log, err := os.Create(s.file("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	owner := exec.Command(self, "serve")
	owner.Stderr, owner.ExtraFiles, owner.SysProcAttr = log, []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	return owner.Start()
}

func (s state) serve() error {
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	cluster, err := testbed.Start(testbed.Setup{})
	if err != nil {
		return err
	}
	var variables strings.Builder
	for _, variable := range cluster.Env() {
		name, value, _ := strings.Cut(variable, "=")
		variables.WriteString("export " + name + "=" + message.ShellWord(value) + "\n")
	}
	if err = os.WriteFile(s.file("env.new"), []byte(variables.String()), 0o666); err == nil {
		err = os.Rename(s.file("env.new"), s.file("env"))
	}
	for ; err == nil && ctx.Err() == nil; time.Sleep(5 * pause) {
		if _, err = os.Stat(s.file("env")); err == nil {
			_, err = cluster.Do(nil, "servers") // a cluster that has died gives way to the next start
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, cluster.Stop(), os.RemoveAll(s.file("env")))
}

// stop keeps removing the file, since a cluster that is still starting has yet to write it.
func (s state) stop() error {
	for ; s.owned(); time.Sleep(pause) {
		if err := os.RemoveAll(s.file("env")); err != nil {
			return err
		}
	}
	fmt.Fprintln(os.Stderr, "HBase is stopped.")
	return nil
}
