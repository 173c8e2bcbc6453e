import js from '@eslint/js';

// tsc knows the browser's globals, and so checks for undefined names.
export default [js.configs.recommended, { files: ['*.js'], languageOptions: { sourceType: 'script' }, rules: { 'no-undef': 'off' } }];
