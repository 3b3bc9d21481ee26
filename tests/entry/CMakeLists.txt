ackline_add_test(entry_test
  SOURCES codec_test.cpp settings_test.cpp
  LIBRARIES ackline_entry_protocol ep3_protos)
