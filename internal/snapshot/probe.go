package snapshot

// Probe is what was read from the environment of one running container.
type Probe struct {
	// Namespace, Pod, UID and Container may be empty in a probe that a script made.
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	UID       string `json:"uid"`
	Container string `json:"container"`
	// Values holds the variables that were asked for. Nil is unset, and
	// redact.Marker a value that may come from a Secret.
	Values map[string]*string `json:"values,omitempty"`
	// Error says why the probe failed.
	Error string `json:"error,omitempty"`
	// Whole marks a dump of the environment, which shows that all else is unset.
	Whole bool `json:"-"`
}

// Lookup returns a variable's value, and whether the probe tells it.
func (p *Probe) Lookup(name string) (value string, told bool) {
	if p == nil || p.Error != "" {
		return "", false
	}
	found, asked := p.Values[name]
	if found != nil {
		value = *found
	}
	return value, asked || p.Whole
}
