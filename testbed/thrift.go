package testbed

import (
	"net"
	"path/filepath"
)

// Thrift starts HBase's Thrift gateway to the cluster on loopback, and returns its port.
func (c *Cluster) Thrift() (port string, stop func() error, err error) {
	address, err := freeAddress()
	if err != nil {
		return "", nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	gateway, err := Java(nil, c.ConfDir(), "org.apache.hadoop.hbase.thrift.ThriftServer", "start", "--bind", host, "--port", port, "--infoport", "-1")
	if err != nil {
		return "", nil, err
	}
	stop, err = startServer(address, filepath.Join(c.Dir, Name()+".log"), c.Env(), "java", gateway.Args[1:]...)
	return port, stop, err
}
