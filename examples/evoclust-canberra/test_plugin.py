import evoclust_canberra

import evoclust as ec


def test_conformance():
    ec.testing.check_plugin(evoclust_canberra)
