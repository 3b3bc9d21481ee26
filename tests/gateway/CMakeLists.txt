ackline_add_test(gateway_test
  SOURCES accounts_test.cpp checker_test.cpp config_test.cpp render_test.cpp request_test.cpp
  LIBRARIES ackline_protocol ackline_checker)
