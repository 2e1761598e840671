<Error><Code>RequestTimeout</Code><Message><![CDATA[slow]]></Message></Error>
