//go:build unix

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// live measures the reading of a real API server, with 30 pods to a node.
func (b *bench) live(nodes int, name string) error {
	s := &server{dir: filepath.Join(b.scratch, fmt.Sprint("server-", nodes)), token: rand.Text()}
	defer s.stop()
	if err := s.start("-format", "etcd", "-nodes", fmt.Sprint(nodes), "-pods", fmt.Sprint(30*nodes)); err != nil {
		return err
	}
	kubeconfig := "--kubeconfig=" + s.dir + "/kubeconfig"
	costs, err := medians(someRounds, run("krm-harness", "prove", "--live", kubeconfig, b.application), s.get(protobuf, largeLists...))
	if err != nil {
		return err
	}
	comparison{"`prove --live`, " + name, "`curl` of the protobuf lists", costs[0], costs[1]}.time()
	// kubectl takes 3 GB for each thousand nodes.
	if nodes > 1000 {
		return nil
	}
	slow, err := medians(oneRound, run("kubectl", kubeconfig, "--cache-dir="+s.dir, "get", "nodes,pods", "--all-namespaces", "-o", "json"),
		run("krm-harness", "export", "--for", "prove", kubeconfig, "--output", b.scratch+"/export"), s.get("application/json", largeLists...))
	if err != nil {
		return err
	}
	comparison{"`prove --live`, " + name, "`kubectl get -o json`", costs[0], slow[0]}.speed()
	comparison{"`export --for prove`, " + name, "`curl` of the JSON lists", slow[1], slow[2]}.time()
	return nil
}

const protobuf = "application/vnd.kubernetes.protobuf"

// largeLists are all that the peers fetch. A proof also lists the other kinds, which are nearly empty here, and makes its dry runs.
var largeLists = []string{"/api/v1/nodes", "/api/v1/pods"}

// server is etcd and an API server on loopback. With no controllers, nothing changes what they hold.
type server struct {
	dir, url, token string
	processes       []*exec.Cmd
}

const kubeconfigText = `{"apiVersion": "v1", "kind": "Config", "current-context": "bench",
"contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
"clusters": [{"name": "bench", "cluster": {"server": %q, "certificate-authority": "apiserver.crt"}}],
"users": [{"name": "bench", "user": {"token": %q}}]}`

// start fills etcd by the inputs command with these flags.
func (s *server) start(flags ...string) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	s.url = "https://127.0.0.1:" + ports[0]
	etcd, peer := "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]
	if err := s.writeCredentials(); err != nil {
		return err
	}
	err = s.spawn(curl(etcd+"/health"), "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd,
		"--advertise-client-urls="+etcd, "--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	if err != nil {
		return err
	}
	if _, err := run(slices.Concat([]string{"inputs"}, flags, []string{etcd})...).once(); err != nil {
		return err
	}
	// The server is ready before its cache is, and refuses whole lists until then.
	ready := s.get(protobuf, append([]string{"/readyz", "/api/v1/namespaces/default"}, largeLists...)...)
	return s.spawn(ready, "kube-apiserver", "--etcd-servers="+etcd, "--cert-dir=.", "--token-auth-file=tokens.csv",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+ports[0], "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=127.2.0.0/16", "--service-account-issuer="+s.url,
		"--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key")
}

func (s *server) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	encoded, err := x509.MarshalECPrivateKey(key)
	return errors.Join(err, os.Mkdir(s.dir, 0o700),
		os.WriteFile(s.dir+"/signing.key", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}), 0o600),
		os.WriteFile(s.dir+"/tokens.csv", []byte(s.token+",admin,admin,system:masters\n"), 0o600),
		os.WriteFile(s.dir+"/kubeconfig", fmt.Appendf(nil, kubeconfigText, s.url, s.token), 0o600))
}

// spawn starts a process, and waits until ready succeeds.
func (s *server) spawn(ready command, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Dir = s.dir
	if err := cmd.Start(); err != nil {
		return err
	}
	s.processes = append(s.processes, cmd)
	for deadline := time.Now().Add(10 * time.Minute); ; time.Sleep(time.Second / 2) {
		if _, err := ready.once(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *server) stop() {
	for _, cmd := range s.processes {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

func (s *server) get(mediaType string, paths ...string) command {
	args := []string{"--cacert", s.dir + "/apiserver.crt", "--oauth2-bearer", s.token, "--header", "Accept: " + mediaType}
	for _, path := range paths {
		args = append(args, s.url+path)
	}
	return curl(args...)
}

func curl(args ...string) command {
	return run(append([]string{"curl", "--silent", "--show-error", "--fail", "--fail-early", "--noproxy", "*"}, args...)...)
}

// freePorts holds every port until it has them all, so that they differ.
func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
