package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// process is a server that the benchmark started.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
	logPath string
}

func freeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// startProcess returns once the program accepts connections at address.
func startProcess(ctx context.Context, logPath, address string, env []string, argv ...string) (*process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{command: exec.CommandContext(ctx, argv[0], argv[1:]...), exited: make(chan struct{}), logPath: logPath}
	p.command.Env, p.command.Stdout, p.command.Stderr = append(os.Environ(), env...), log, log
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait()
		close(p.exited)
	}()
	err = waitFor(ctx, time.Minute, func() (bool, error) {
		select {
		case <-p.exited:
			return false, errors.New("it exited")
		default:
		}
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return err == nil && conn.Close() == nil, nil
	})
	if err != nil {
		p.signal(syscall.SIGKILL)
		text, _ := os.ReadFile(logPath)
		return nil, fmt.Errorf("%s did not start: %w\n%s", filepath.Base(argv[0]), err, text)
	}
	return p, nil
}

// waitFor asks done every few milliseconds, and less often as time goes by.
func waitFor(ctx context.Context, limit time.Duration, done func() (bool, error)) error {
	for began := time.Now(); ; time.Sleep(min(2*time.Millisecond+time.Since(began)/50, 100*time.Millisecond)) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if ctx.Err() != nil || time.Since(began) > limit {
			return errors.Join(ctx.Err(), fmt.Errorf("still not done after %v", time.Since(began).Round(time.Second)))
		}
	}
}

// signal waits for the process to end.
func (p *process) signal(signal syscall.Signal) {
	_ = p.command.Process.Signal(signal)
	<-p.exited
}

// proc reads a file of Linux's /proc. Elsewhere memory and CPU show as zero.
func (p *process) proc(name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.command.Process.Pid, name))
	return string(text)
}

// memory returns the process's proportional set size, in bytes. Its resident
// size would count a page once for each guest instance that shares it.
func (p *process) memory() float64 {
	bytes := func(file, field string) (kibibytes float64) {
		_, rest, _ := strings.Cut(p.proc(file), "\n"+field+":")
		_, _ = fmt.Sscan(rest, &kibibytes)
		return kibibytes * 1024
	}
	// Each guest instance has page tables of its own, which the kernel does not count as the process's.
	return bytes("smaps_rollup", "Pss") + bytes("status", "VmPTE")
}

// cpu returns the time that all its threads have run.
func (p *process) cpu() (total time.Duration) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", p.command.Process.Pid))
	for _, thread := range threads {
		running, _, _ := strings.Cut(p.proc("task/"+thread.Name()+"/schedstat"), " ")
		nanoseconds, _ := strconv.ParseInt(running, 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}

func folderBytes(dir string) (total float64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil && !entry.IsDir() {
				total += float64(min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*512))
			}
		}
		return nil
	})
	return total
}

// runTool runs a program to its end, and returns its output with any error.
func runTool(ctx context.Context, dir string, env []string, argv ...string) (string, error) {
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, output)
	}
	return strings.TrimSpace(string(output)), err
}

// then runs steps in order until one fails. It runs none if err is a failure already.
func then(err error, steps ...func() error) error {
	for i := 0; err == nil && i < len(steps); i++ {
		err = steps[i]()
	}
	return err
}
