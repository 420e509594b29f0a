//go:build unix

package main

import (
	"fmt"
	"slices"
)

// Long runs vary little, and short ones much.
const oneRound, fewRounds, someRounds, manyRounds = 1, 3, 5, 21

func python(dir string) command {
	return run("python3", "-c", "import json, sys\nfor path in sys.argv[1:]: json.load(open(path))", dir+"/nodes.json", dir+"/pods.json")
}

func (b *bench) prove(dir string) command {
	return run("krm-harness", "prove", "--inventory", dir, b.application)
}

func inventory(dir string) command { return run("krm-harness", "inventory", dir) }

func check(dir string) command {
	return run("krm-harness", "check", "--state", dir, "--namespace", "tenant-7", "--complete")
}

func (b *bench) exports() error {
	small, err := b.cluster(500, "json")
	if err != nil {
		return err
	}
	large, err := b.cluster(5000, "json")
	if err != nil {
		return err
	}
	tenth, err := medians(someRounds, b.prove(small), inventory(small), check(small))
	if err != nil {
		return err
	}
	whole, err := medians(fewRounds, b.prove(large), inventory(large), check(large))
	if err != nil {
		return err
	}
	peer, err := medians(oneRound, python(small), python(large))
	if err != nil {
		return err
	}
	comparison{"`prove`, 500 nodes", "Python's `json.load`", tenth[0], peer[0]}.speed()
	comparison{"`prove`, 5,000 nodes", "Python's `json.load`", whole[0], peer[1]}.speed()
	for i, name := range []string{"`prove`", "`inventory`", "`check` of one namespace"} {
		comparison{name + ", 5,000 nodes", "500 nodes", whole[i], tenth[i]}.time()
	}
	return nil
}

// beside compares with another build, such as the last release's, if one is given.
func (b *bench) beside(baseline string) error {
	if baseline == "" {
		return nil
	}
	config, err := b.overlay("baseline", "", "")
	if err != nil {
		return err
	}
	render := func(dir string) command { return b.renderWith(config, dir) }
	for _, work := range []struct {
		name          string
		nodes, rounds int
		on            func(dir string) command
	}{
		{"`prove`, 500 nodes", 500, manyRounds, b.prove},
		{"`prove`, 5,000 nodes", 5000, fewRounds, b.prove},
		{"`render` of " + b.applicationName, 3, manyRounds, render},
	} {
		dir, err := b.cluster(work.nodes, "json")
		if err != nil {
			return err
		}
		ours := work.on(dir)
		costs, err := medians(work.rounds, ours, run(slices.Concat([]string{baseline}, ours.args[1:])...))
		if err != nil {
			return err
		}
		comparison{work.name, "the baseline", costs[0], costs[1]}.print(
			fmt.Sprintf("%.2fx the time, %.2fx the CPU", costs[1].speedOver(costs[0]), costs[0].cpu.Seconds()/costs[1].cpu.Seconds()))
	}
	return nil
}

func (b *bench) renderWith(overlay, cluster string) command {
	return run("krm-harness", "render", "--config", overlay+"/qualification.yaml", "--inventory", cluster, b.application)
}

func (b *bench) render() error {
	nodes, err := b.cluster(3, "json")
	if err != nil {
		return err
	}
	for _, patch := range []struct{ name, text string }{{"strategic merge", mergePatch}, {"JSON", jsonPatch}} {
		dir, err := b.overlay(patch.name, plainKustomization+patch.text, "")
		if err != nil {
			return err
		}
		costs, err := medians(manyRounds, b.renderWith(dir, nodes), run("kustomize", "build", dir))
		if err != nil {
			return err
		}
		comparison{"`render` of " + b.applicationName + ", with its proof", "`kustomize build`, a " + patch.name + " patch", costs[0],
			costs[1]}.cpu()
	}
	return nil
}

func (b *bench) kustomize() error {
	for _, route := range []struct{ name, kustomization, spec string }{
		{"`inventoryFiles`", functionKustomization, "inventoryFiles: [inventory.yaml]"},
		{"`configMapGenerator`, gzipped", functionKustomization + fmt.Sprintf(carrier, "inventory.yaml.gz"), ""},
		{"`configMapGenerator`, plain", functionKustomization + fmt.Sprintf(carrier, "inventory.yaml"), ""},
	} {
		var builds []command
		for _, nodes := range []int{5000, 3} {
			dir, err := b.overlay(fmt.Sprint(route.name, nodes), route.kustomization, route.spec)
			if err == nil {
				err = b.reduce(nodes, dir+"/inventory.yaml")
			}
			if err != nil {
				return err
			}
			builds = append(builds, run("kustomize", "build", "--enable-alpha-plugins", "--enable-exec", dir))
		}
		costs, err := medians(fewRounds, builds...)
		if err != nil {
			return err
		}
		more := costs[0].time - costs[1].time
		comparison{"`kustomize build`, an Inventory of 5,000 nodes by " + route.name, "3 nodes", costs[0], costs[1]}.
			print(fmt.Sprintf("%.2f s more", more.Seconds()))
	}
	return nil
}

func (b *bench) function() error {
	small, err := b.generate("-objects", "1000")
	if err != nil {
		return err
	}
	large, err := b.generate("-objects", "10000")
	if err != nil {
		return err
	}
	const file = "/resourcelist.yaml"
	costs, err := medians(fewRounds, run("krm-harness").reading(large+file), run("kyaml").reading(large+file),
		run("krm-harness").reading(small+file))
	if err != nil {
		return err
	}
	const work = "The function rendering 10,000 objects"
	comparison{work, "kyaml passing them through", costs[0], costs[1]}.speed()
	comparison{work, "1,000 objects", costs[0], costs[2]}.time()
	return nil
}

func (b *bench) yaml() error {
	dir, err := b.cluster(500, "yaml")
	if err != nil {
		return err
	}
	costs, err := medians(oneRound, b.prove(dir), run("kyaml", dir+"/nodes.yaml", dir+"/pods.yaml"))
	if err != nil {
		return err
	}
	comparison{"`prove`, 500 nodes as YAML", "kyaml's reader", costs[0], costs[1]}.speed()
	return nil
}
