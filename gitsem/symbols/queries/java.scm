[(block) (lambda_expression)] @opaque
(class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(record_declaration name: (_) @name) @class
(annotation_type_declaration name: (_) @name) @class
(method_declaration name: (_) @name) @function
(constructor_declaration name: (_) @name) @function
(enum_constant name: (_) @name) @constant
(field_declaration declarator: (variable_declarator name: (_) @name) @constant)
(constant_declaration declarator: (variable_declarator name: (_) @name) @constant)

; Links

[(identifier) (type_identifier)] @name
[(import_declaration) (package_declaration)] @skip
(package_declaration [(identifier) (scoped_identifier)] @package)
(import_declaration (scoped_identifier) @imported (asterisk)? @all)

(field_access object: (_) @receiver field: (_) @to) @through
(scoped_type_identifier . (_) @receiver (type_identifier) @to .) @through
(method_reference . (_) @receiver (identifier) @to .) @through
(method_invocation object: (_)? @receiver name: (_) @to arguments: (_) @arguments) @through
(object_creation_expression type: (_) @to arguments: (_) @arguments) @through
(generic_type . (_) @to) @through
(superclass (_) @base)
(type_list (_) @base)
; Lombok adds members, as a base class from outside the repository would.
([(marker_annotation name: (_) @base) (annotation name: (_) @base)]
  (#any-of? @base "Data" "Value" "Getter" "Setter" "Builder" "With" "Slf4j" "Delegate"))
(element_value_pair key: (_) @label)

(formal_parameters) @parameters
(formal_parameter name: (_) @required @local)
(spread_parameter) @rest

[(method_declaration) (constructor_declaration) (lambda_expression) (static_initializer)] @block
(variable_declarator name: (_) @local)
(enhanced_for_statement name: (_) @local)
(catch_formal_parameter name: (_) @local)
(resource name: (_) @local)
(lambda_expression parameters: (identifier) @local)
(inferred_parameters (identifier) @local)

(formal_parameter type: (_) @type name: (_) @typed)
(enhanced_for_statement type: (_) @type name: (_) @typed)
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @typed))
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @typed))
((local_variable_declaration
  type: (_) @_var
  declarator: (variable_declarator name: (_) @typed value: (_) @type))
  (#eq? @_var "var"))
(method_declaration type: (_) @type name: (_) @typed)
