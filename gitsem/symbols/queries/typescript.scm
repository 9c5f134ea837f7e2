(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(internal_module name: (_) @name) @module
(enum_declaration name: (_) @name) @constant
(type_alias_declaration name: (_) @name) @constant
(public_field_definition name: (_) @name) @variable
(interface_body (property_signature name: (_) @name) @variable)
(function_signature name: (_) @name) @prototype
(method_signature name: (_) @name) @prototype
(abstract_method_signature name: (_) @name) @prototype
(object_type) @opaque

; Links

(type_identifier) @name
(nested_type_identifier module: (_) @receiver name: (_) @to) @through
(generic_type name: (_) @to) @through
(type_annotation (_) @to) @through
(non_null_expression (_) @to) @through
(extends_clause value: (_) @base)
(extends_type_clause type: (_) @base)

(required_parameter pattern: [(identifier) (object_pattern) (array_pattern)] @required !value)
(required_parameter pattern: (_) @optional value: (_))
(required_parameter pattern: (rest_pattern) @rest)
(optional_parameter pattern: (_) @optional)
(required_parameter pattern: (identifier) @local)
(optional_parameter pattern: (identifier) @local)
(required_parameter (accessibility_modifier) pattern: (identifier) @field)

[(function_signature) (method_signature) (abstract_method_signature) (function_type)
 (type_alias_declaration) (call_signature) (construct_signature) (constructor_type)] @block
(type_parameter name: (_) @local)

(required_parameter pattern: (identifier) @typed type: (_) @type)
(variable_declarator name: (identifier) @typed type: (_) @type)
(public_field_definition name: (_) @typed value: (new_expression) @type)
(public_field_definition name: (_) @typed type: (_) @type)
(function_declaration name: (_) @typed return_type: (_) @type)
(method_definition name: (_) @typed return_type: (_) @type)
