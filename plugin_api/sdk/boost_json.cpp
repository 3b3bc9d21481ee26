// A private copy of Boost.JSON. Its symbols carry no version, so a shared one would clash with a
// host that was built on another Boost.
#include <boost/json/src.hpp>
