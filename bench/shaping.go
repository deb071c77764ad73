package main

// compareShaping has conditions that every row meets, since a row that is left out would save more than it costs.
func compareShaping(b *bench) error {
	m, err := b.race(
		b.builder("plain", orders, tsv, 16),
		b.builder("text", orders, tsv, 16, "--type", "quantity=int32",
			"--where", `mode != "TEST" && quantity < 100`, "--set", `carrier=lower(mode ?? "NONE")`),
		b.builder("decimals", orders, tsv, 16,
			"--where", `flag in ["A", "N", "R"]`, "--set", `total=decimal(price) * int(quantity)`),
	)
	if err != nil {
		return err
	}
	b.atMost("one --where and one --set on text, as a multiple of a plain load", m[1].wall/m[0].wall, 1.5)
	b.atMost("one --where and one --set on decimals, as a multiple of a plain load", m[2].wall/m[0].wall, 1.5)
	return nil
}
