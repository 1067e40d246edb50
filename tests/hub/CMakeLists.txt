myna_layer_tests(hub httplib::httplib)
