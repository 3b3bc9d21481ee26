ackline_add_plugin(policy_limits plugin.cpp rules.cpp)
target_link_libraries(policy_limits PRIVATE Ackline::sdk)
