# Tests of what users type, in Python. Each test_NAME.py is the CTest test product-NAME.
file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script ${scripts})
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${script})
  add_test(NAME product-${name} COMMAND Python3::Interpreter -B ${script})
  set_tests_properties(product-${name} PROPERTIES TIMEOUT 300 LABELS product ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
