package testbed_test

import (
	"fmt"
	"log"

	"github.com/hbulk/hbulk/testbed"
)

// This starts a real HBase, so "go test" compiles it and does not run it. A test calls Use, and shares one cluster with the others.
func Example() {
	cluster, err := testbed.Start(testbed.Setup{})
	if err != nil {
		log.Fatal(err)
	}
	servers, err := cluster.Do(nil, "servers")
	fmt.Println(cluster.ZK, servers, err)
	if err := cluster.Stop(); err != nil {
		log.Fatal(err)
	}
}
