//go:build unix

package main

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
)

// outage measures prove --running on clusters whose workloads all have budgets, beside kubectl's dry run of a drain.
func (b *bench) outage() error {
	var commands []command
	for _, nodes := range []int{500, 5000} {
		dir, err := b.generate("-teams", "-nodes", fmt.Sprint(nodes), "-pods", fmt.Sprint(30*nodes))
		if err != nil {
			return err
		}
		// A StatefulSet of one replica does not outlive the zone of its volume.
		commands = append(commands, run("krm-harness", "prove", "--running", "--inventory", dir).exiting(1))
	}
	ours, err := medians(fewRounds, commands...)
	if err != nil {
		return err
	}
	const work = "`prove --running`, every node and zone of "
	comparison{work + "5,000 nodes", "500 nodes", ours[1], ours[0]}.cpu()
	return b.outageLive()
}

// outageLive times kubectl on a sample of the nodes, since all would take it the better part of an hour.
// A dry run takes nothing from a budget, so none of them waits.
func (b *bench) outageLive() error {
	const nodes, sample = 500, 10
	s := &server{dir: filepath.Join(b.scratch, "teams-server"), token: rand.Text()}
	defer s.stop()
	if err := s.start("-format", "etcd", "-teams", "-nodes", fmt.Sprint(nodes), "-pods", fmt.Sprint(30*nodes)); err != nil {
		return err
	}
	kubeconfig := "--kubeconfig=" + s.dir + "/kubeconfig"
	ours, err := medians(fewRounds, run("krm-harness", "prove", "--running", "--live", kubeconfig).exiting(1))
	if err != nil {
		return err
	}
	drain := []string{"kubectl", kubeconfig, "--cache-dir=" + s.dir, "drain", "--dry-run=server", "--ignore-daemonsets", "--timeout=1m"}
	for i := range sample {
		drain = append(drain, fmt.Sprint("worker-", i*nodes/sample))
	}
	theirs, err := run(drain...).once()
	if err != nil {
		return err
	}
	theirs.time *= nodes / sample
	comparison{"`prove --running --live`, 500 nodes", "`kubectl drain --dry-run=server`, 50 times that of 10 nodes", ours[0], theirs}.speed()
	return nil
}
