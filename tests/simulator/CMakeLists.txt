ackline_add_test(simulator_test
  SOURCES bus_test.cpp exchange_test.cpp
  LIBRARIES ackline_sim_server
  LABELS simulator)
